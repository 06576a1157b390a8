"""What a ROS graph says about a hang."""

import pytest

from gtest_explorer.execution.evidence.graph import Endpoint, Graph


def faults(*endpoints):
    return Graph([], [Endpoint(*each) for each in endpoints]).faults()


@pytest.mark.parametrize(
    ('policy', 'weak', 'strong'),
    [
        ('reliability', 'best_effort', 'reliable'),
        ('durability', 'volatile', 'transient_local'),
        ('liveliness', 'automatic', 'manual_by_topic'),
        ('deadline', 0, 0.1),
        ('lease', 2.0, 1.0),
    ],
)
def test_an_offer_may_be_stronger_than_the_request_and_not_weaker(policy, weak, strong):
    def meeting(offer, request):
        return faults(
            ('publisher', '/t', 'T', '/a', {policy: offer}),
            ('subscriber', '/t', 'T', '/b', {policy: request}),
        )

    assert (meeting(strong, weak), meeting(weak, weak)) == ([], [])
    (fault,) = meeting(weak, strong)
    assert f'/t, the QoS policy {policy} does not match' in fault


def test_types_and_actions():
    assert faults(
        ('action client', '/dock', 'Dock', '/b', {}),
        ('publisher', '/t', 'Old', '/a', {}),
        ('subscriber', '/t', 'New', '/b', {}),
    ) == [
        'on the topic /t, the type does not match: the publisher /a has Old, and the subscriber '
        '/b needs New',
        'the action /dock has the action client /b, but no action server',
    ]
