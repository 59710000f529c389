"""Labelling and writing posts with a chat model, at any OpenAI-compatible endpoint."""

from symptomlab.posts.llm.augmentation import augment
from symptomlab.posts.llm.checklists import generate_checklist
from symptomlab.posts.llm.client import Endpoint, EndpointError
from symptomlab.posts.llm.inputs import read_posts
from symptomlab.posts.llm.labelling import PromptClassifier, annotate
from symptomlab.posts.llm.local import local_endpoint
from symptomlab.posts.llm.preview import preview_prompt
from symptomlab.posts.llm.prompting import copy_prompts

__all__ = [
    "Endpoint",
    "EndpointError",
    "PromptClassifier",
    "annotate",
    "augment",
    "copy_prompts",
    "generate_checklist",
    "local_endpoint",
    "preview_prompt",
    "read_posts",
]
