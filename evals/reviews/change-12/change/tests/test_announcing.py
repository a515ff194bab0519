import unittest

from club import Club


class Test(unittest.TestCase):
    def setUp(self):
        self.club = Club()
        self.club.sign_up("ann", 10)
        self.club.sign_up("bob")
        self.team = self.club.create_team("ann", "Chess")
        self.club.set_role("ann", self.team, "bob", "member")

    def test_the_others_are_told(self):
        sent = {}
        self.assertEqual(self.club.announce("ann", self.team, "Hi", sent.__setitem__), ["bob"])
        self.assertEqual(sent, {"bob": "Hi"})

    def test_a_dead_address_stops_nothing(self):
        def send(person, text):
            if person == "bob":
                raise OSError

        self.club.set_role("ann", self.team, "cy", "member")
        self.assertIn("cy", self.club.announce("ann", self.team, "Hi", send))
