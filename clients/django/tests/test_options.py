import unittest
from datetime import timedelta

from django.core.exceptions import ImproperlyConfigured

from unstale_django._options import parse


class Options(unittest.TestCase):
    def test_a_bound_is_seconds_or_a_timedelta(self):
        self.assertIsNone(parse({}).max_staleness)
        for bound in (2, 2.0, timedelta(seconds=2)):
            self.assertEqual(parse({"UNSTALE": {"MAX_STALENESS": bound}}).max_staleness, 2)

    def test_an_option_that_would_be_ignored_is_refused(self):
        for params, cause in [
            ({"UNSTALE": {"maxStaleness": 2}}, "no option 'maxStaleness'; it has POLICY, MAX_STALENESS"),
            ({"UNSTALE": {"MAX_STALENESS": "2s"}}, "must be a number of seconds"),
            ({"UNSTALE": {"MAX_STALENESS": True}}, "must be a number of seconds"),
            ({"UNSTALE": {"MAX_STALENESS": 0.5}}, "at least 1"),
            ({"UNSTALE": {"MAX_UNCACHED_LOADS": 0}}, "at least 1"),
            ({"UNSTALE": {"FILL_AFTER_COMMIT": "false"}}, "True or False"),
            ({"MAX_STALENESS": 2}, "misplaced"),
            ({"OPTIONS": {"MAX_STALENESS": 2}}, "misplaced"),
            ({"OPTIONS": {"UNSTALE": {}}}, "misplaced"),
        ]:
            with self.subTest(params), self.assertRaisesRegex(ImproperlyConfigured, cause):
                parse(params)
