- calls:
    - name: submit_review
      arguments:
        remarks:
          - The code that deletes a link is the one in its short URL, so everyone who is sent a link can delete it.
