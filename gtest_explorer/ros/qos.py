"""The quality of service that the node and its clients share.

All keep the last N messages, so that a stalled subscriber never blocks the publisher.
"""

from rclpy.qos import DurabilityPolicy, QoSProfile

SERVICES = QoSProfile(depth=1000)
RESULTS = QoSProfile(depth=200)
OUTPUT = QoSProfile(depth=500)
STATUS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PROGRESS = QoSProfile(depth=200)
CATALOG = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PRESENCE_SECONDS = 0.5
