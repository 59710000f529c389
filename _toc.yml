format: jb-book
root: book/index
parts:
  - caption: Findings
    chapters:
      - file: book/results
      - file: book/limits
  - caption: I. Surveys
    chapters:
      - file: notebooks/01_survey_data
      - file: notebooks/02_feature_ranking
      - file: notebooks/03_global_and_local
      - file: notebooks/04_estimating_cases
      - file: notebooks/04b_forecasts_alerts_and_privacy
  - caption: II. Posts
    chapters:
      - file: notebooks/05_posts_and_a_baseline
      - file: notebooks/06_building_a_checklist
      - file: notebooks/07_training_calf
      - file: notebooks/08_comparing_methods
      - file: notebooks/09_error_analysis
      - file: notebooks/10_a_detector_to_deploy
  - caption: III. Practice
    chapters:
      - file: notebooks/11_from_posts_to_cases
      - file: notebooks/12_your_own_data
  - caption: Using the tools
    chapters:
      - file: book/tables
      - file: book/estimating
      - file: book/detecting
      - file: book/signal
      - file: book/llm
      - file: book/scaling
      - file: book/benchmarks
  - caption: Using the book
    chapters:
      - file: book/running
      - file: book/workshop
      - file: book/publishing
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/data
      - file: book/corpus
      - file: book/references
      - file: book/api
        sections:
          - file: book/api/datasets
          - file: book/api/cases
          - file: book/api/posts
          - file: book/api/tools
