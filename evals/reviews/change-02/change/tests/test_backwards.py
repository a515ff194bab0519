import unittest

from ranges import parse_ranges


class Test(unittest.TestCase):
    def test_a_backwards_range_is_refused(self):
        self.assertRaises(ValueError, parse_ranges, "5-3")
