import unittest

from ranges import parse_ranges


class Test(unittest.TestCase):
    def test_a_long_range_is_refused(self):
        self.assertRaises(ValueError, parse_ranges, "1-10001")

    def test_the_longest_range_is_read(self):
        self.assertEqual(len(parse_ranges("1-10000")), 10000)
