import unittest

from club import Club, Refused


class Test(unittest.TestCase):
    def setUp(self):
        self.club = Club()
        self.club.sign_up("ann", 10)
        self.club.sign_up("bob")
        self.team = self.club.create_team("ann", "Chess")
        self.club.set_role("ann", self.team, "bob", "member")

    def test_an_owner_renames(self):
        self.club.rename_team("ann", self.team, "Go")
        self.assertEqual(self.club.teams(), {self.team: "Go"})

    def test_a_member_is_refused(self):
        self.assertRaises(Refused, self.club.rename_team, "bob", self.team, "Go")
