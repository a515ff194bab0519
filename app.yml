# The GitHub App's manifest. `devloop setup` registers an App from it, and `devloop doctor` compares the App with it.
# GitHub doesn't read this file: editing it changes no App that is already registered.
name: DevLoop
description: "An issue goes in, and tested code comes out: a pull request, or new software that runs."
public: false

default_events:
  - check_run # your own CI ends on DevLoop's pull request
  - issues # an issue is opened, edited, closed, reopened, transferred or deleted
  - issue_comment # feedback and commands
  - pull_request # DevLoop's pull request is merged or closed
  - pull_request_review # a review of it is feedback
  - pull_request_review_comment # so is a line comment, which gets a reply in its thread
  - push # people's own commits are merged and tested again
  - repository # a repository is renamed, transferred, deleted, or made public or private
  - status # as `check_run`, for CI that reports commit statuses

# No `workflows`: without it, GitHub refuses a push by DevLoop that would change what your CI runs, and new
# software's CI workflow is offered in its release instead of being pushed.
default_permissions:
  actions: read # the log of a job that failed on DevLoop's pull request
  checks: write # the results of the tests, as check runs; those of your own CI
  contents: write # fetch the code and .github/devloop.yml; push commits, and any tags and releases
  issues: write # comments, labels, reactions and bug issues
  metadata: read # ask who has write access; every App has it
  pull_requests: write # open and update the pull request, in any repository that is not empty
  statuses: read # the results of CI that reports commit statuses
