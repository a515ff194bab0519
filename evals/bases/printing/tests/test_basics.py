import unittest

from ranges import parse_ranges
from sizes import format_size


class Test(unittest.TestCase):
    def test_ranges(self):
        self.assertEqual(parse_ranges("7, 1-3,2"), [1, 2, 3, 7])

    def test_bytes(self):
        self.assertEqual(format_size(512), "512 B")
