import unittest

from club import Club, Refused


class Test(unittest.TestCase):
    def setUp(self):
        self.club = Club()
        self.club.sign_up("ann", 10)
        self.club.sign_up("bob")
        self.team = self.club.create_team("ann", "Chess")
        self.club.set_role("ann", self.team, "bob", "member")

    def test_credits_move(self):
        self.club.transfer("ann", "bob", 4)
        self.assertEqual([self.club.credits(name) for name in ("ann", "bob")], [6, 4])

    def test_bad_transfers_are_refused(self):
        for taker, amount in [("bob", 0), ("bob", 11), ("bob", 1.5), ("nobody", 1)]:
            self.assertRaises(Refused, self.club.transfer, "ann", taker, amount)
