"""The client against a real server, `transformers serve`, which the test starts on loopback."""

import pytest

from symptomlab.posts.llm import Endpoint, EndpointError, PromptClassifier, local_endpoint

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_real_server_is_asked_cached_and_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMPTOMLAB_CACHE", str(tmp_path))
    texts = ["I have a bad cough today.", "My headache will not go away."]
    with local_endpoint(MODEL) as endpoint:
        answers = PromptClassifier(endpoint).predict_proba(texts)
        usage, calls = endpoint.usage, endpoint.usage.calls
        # The model is too small to be right, so only the form of its answers is checked.
        assert answers.shape == (2, 8) and answers.isin([0, 1]).all(axis=None)
        assert usage.input_tokens > 500 and usage.output_tokens > 10

        assert PromptClassifier(endpoint).predict_proba(texts).equals(answers)
        assert (usage.calls, usage.cached) == (calls, 2)

        short = Endpoint(endpoint.url, MODEL, options={"max_completion_tokens": 2})
        with pytest.raises(EndpointError, match="cut off"):
            PromptClassifier(short).predict_proba(texts[:1])

    with pytest.raises(EndpointError, match="cannot be reached"):
        PromptClassifier(Endpoint(endpoint.url, MODEL, retries=0)).predict_proba(texts)
