environment:
  test: node --test --test-reporter=junit --test-reporter-destination=$JUNIT_XML tests/*.test.js
