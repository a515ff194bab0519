- calls:
    - name: submit_prd_revision
      arguments:
        change: Links can be deleted
        added_to_scope:
          included: [Deleting a link]
          to_check:
            - There are no accounts, so whoever knows a code can delete its link. Ask for a secret per link to prevent that.
        amended_features:
          - name: Deleting
            requirements:
              - {id: R6, text: "DELETE /links/{code} removes that link and answers 204, or 404 for an unknown code."}
