- calls:
    - name: submit_review
      arguments:
        remarks:
          - parse still skips what it does not know, so "1d2h" gives 7200. That was so before this change.
