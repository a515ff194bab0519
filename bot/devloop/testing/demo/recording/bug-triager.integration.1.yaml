- calls:
    - name: submit_diagnosis
      arguments:
        root_cause: In links-db, visit() updates with no WHERE clause, so one visit is counted for every link.
        category: impl_bug
        affected_units: [links-db]
        proposed_sdd_patch: null
        confidence: 0.97
        evidence:
          - 'src/shortlinks/store.py: db.execute("UPDATE links SET visits = visits + 1")'
          - "units/links-db/contract.json: counts one visit of that link"
