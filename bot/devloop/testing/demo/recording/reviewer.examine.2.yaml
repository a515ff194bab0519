- calls:
    - name: submit_review
      arguments:
        remarks:
          - A link's code is also all that is needed to delete it, so whoever was sent a link can remove it.
