import unittest

from club import Club, Refused


class Test(unittest.TestCase):
    def setUp(self):
        self.club = Club()
        self.club.sign_up("ann", 10)
        self.club.sign_up("bob")
        self.team = self.club.create_team("ann", "Chess")
        self.club.set_role("ann", self.team, "bob", "member")

    def test_the_last_owner_stays(self):
        self.assertRaises(Refused, self.club.leave, "ann", self.team)

    def test_one_of_two_owners_leaves(self):
        self.club.set_role("ann", self.team, "bob", "owner")
        self.club.leave("ann", self.team)
        self.assertEqual(self.club.roles(self.team), {"bob": "owner"})
