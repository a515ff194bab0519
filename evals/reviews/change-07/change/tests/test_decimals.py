import unittest

from sizes import format_size


class Test(unittest.TestCase):
    def test_one_decimal(self):
        self.assertEqual(format_size(1536), "1.5 KiB")
        self.assertEqual(format_size(1024**2), "1.0 MiB")
        self.assertEqual(format_size(1023), "1023 B")
