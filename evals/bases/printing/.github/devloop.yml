environment:
  test: python -m unittest discover -s tests
