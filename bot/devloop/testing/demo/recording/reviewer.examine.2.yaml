- text: The UPDATE now names its link, and an unknown code changes no row.
  calls:
    - name: submit_review
