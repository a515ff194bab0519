import unittest

from club import Club, Refused


class Test(unittest.TestCase):
    def setUp(self):
        self.club = Club()
        self.club.sign_up("ann", 10)
        self.club.sign_up("bob")
        self.team = self.club.create_team("ann", "Chess")
        self.club.set_role("ann", self.team, "bob", "member")

    def test_an_owner_removes_a_member(self):
        self.club.remove_member("ann", self.team, "bob")
        self.assertEqual(self.club.roles(self.team), {"ann": "owner"})

    def test_others_are_refused(self):
        for actor, person in [("bob", "ann"), ("bob", "bob"), ("ann", "ann")]:
            self.assertRaises(Refused, self.club.remove_member, actor, self.team, person)
