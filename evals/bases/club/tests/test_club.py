import unittest

from club import Club, Refused


class Test(unittest.TestCase):
    def setUp(self):
        self.club = Club()
        self.club.sign_up("ann", 10)
        self.club.sign_up("bob")
        self.team = self.club.create_team("ann", "Chess")
        self.club.set_role("ann", self.team, "bob", "member")

    def test_a_member_can_leave(self):
        self.club.leave("bob", self.team)
        self.assertEqual(self.club.roles(self.team), {"ann": "owner"})

    def test_a_member_cannot_set_roles(self):
        self.assertRaises(Refused, self.club.set_role, "bob", self.team, "bob", "owner")
