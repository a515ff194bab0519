- calls:
    - name: submit_review
      arguments:
        remarks:
          - Anyone who can reach the service can add links, with no limit on their number or length.
