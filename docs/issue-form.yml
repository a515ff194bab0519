# Copy this to .github/ISSUE_TEMPLATE/devloop.yml in a repository that DevLoop is installed on.
name: Build something
description: Describe a piece of software for DevLoop to build.
labels: [devloop] # create this label in the repository first, or GitHub leaves it off
body:
  - type: markdown
    attributes:
      value: DevLoop starts at once if you have write access. Otherwise it waits until someone who has comments `/start`.
  - type: textarea
    id: description
    attributes:
      label: Description
      description: What should it do, and for whom? Routes, field names, ports and messages that you state are binding.
      placeholder: An HTTP service that shortens links. POST /links takes a URL and gives a code; GET /{code} redirects.
    validations:
      required: true
  - type: input
    id: repository
    attributes:
      label: Repository # DevLoop finds the answer by this label
      description: Where to build it, if not here. You need write access there, and DevLoop must be installed on it.
      placeholder: owner/name
    validations:
      required: false
