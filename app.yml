# The GitHub App's manifest. GitHub doesn't read this file: it shows what to choose when you register the App.
name: DevLoop
description: An issue goes in, and a tested tag that runs comes out.
public: false

default_events:
  - issues # an issue is opened or edited
  - issue_comment # feedback and commands

default_permissions:
  contents: write # push commits and tags
  issues: write # comments, labels and reactions
  metadata: read # ask who has write access
