"""Holds a conversation with a real server, through the generated types alone, and records it.

A conversation is JSON Lines. The first line gives the scripted cases, and each `call` line a
request. The recorder writes what follows a call: the reply, and then the topic messages.
"""

import itertools
import json

from rclpy.qos import DurabilityPolicy, QoSProfile

from gtest_explorer import msg, srv
from support.server import NAME
from support.workspace import wait_until

TOPICS = {'catalog': 'Catalog', 'output': 'Output', 'results': 'Results', 'status': 'RunStatus'}
# Only the type of these is the same each time.
VARYING = {'boot_id', 'duration', 'host', 'revision', 'start', 'started'}
ENDED = (msg.RunStatus.STATE_FINISHED, msg.RunStatus.STATE_CANCELLED)


def as_data(value):
    if hasattr(value, 'get_fields_and_field_types'):
        fields = {name: getattr(value, name) for name in value.get_fields_and_field_types()}
        return {n: type(v).__name__ if n in VARYING else as_data(v) for n, v in fields.items()}
    return list(map(as_data, value)) if isinstance(value, list) else value


def filled(message, data):
    for name, value in data.items():
        is_message = isinstance(value, dict)
        setattr(message, name, filled(getattr(message, name), value) if is_message else value)
    return message


class Recorder:
    def __init__(self, node, workspace):
        self._node = node
        self._names = {str(workspace.root): '<workspace>'}
        self._heard = {topic: [] for topic in TOPICS}
        for topic, type_ in TOPICS.items():
            is_kept = topic in ('catalog', 'status')
            durability = DurabilityPolicy.TRANSIENT_LOCAL if is_kept else DurabilityPolicy.VOLATILE
            qos = QoSProfile(depth=1000, durability=durability)
            listen = self._heard[topic].append
            node.create_subscription(getattr(msg, type_), f'{NAME}/{topic}', listen, qos)

    def record(self, calls):
        (catalog,) = wait_until(lambda: self._heard['catalog'])
        lines = [{'topic': 'catalog', 'message': as_data(catalog)}]
        for call in calls:
            reply = self._call(call['call'], call['request'])
            lines += [call, {'reply': as_data(reply)}]
            if call['call'] == 'run' and reply.accepted:
                self._names[reply.run_id] = f'<run {len(self._names)}>'
                lines += self._messages_of(reply.run_id, call['prints'])
        text = json.dumps(lines)
        for actual, name in self._names.items():
            text = text.replace(actual, name)
        return json.loads(text)

    def _call(self, service, fields):
        type_ = getattr(srv, service.title().replace('_', ''))
        text = json.dumps(fields)
        for actual, name in self._names.items():
            text = text.replace(name, actual)
        client = self._node.create_client(type_, f'{NAME}/{service}')
        assert client.wait_for_service(60)
        return client.call(filled(type_.Request(), json.loads(text)))

    def _messages_of(self, run_id, last_printed):
        """How a run's news is cut into messages depends on timing, so join them again."""

        def heard(topic):
            return [as_data(each) for each in self._heard[topic] if each.run_id == run_id]

        (status,) = wait_until(lambda: [s for s in heard('status') if s['state'] in ENDED])
        wait_until(
            lambda: sum(len(each['results']) for each in heard('results')) == status['done']
        )
        wait_until(lambda: last_printed in ''.join(each['text'] for each in heard('output')))
        outputs, (results, *later) = heard('output'), heard('results')
        assert [each['sequence'] for each in outputs] == list(range(len(outputs)))
        for batch in later:
            assert batch['offset'] == len(results['results'])
            results['results'] += batch['results']
        joined = []
        for number, (_, group) in enumerate(itertools.groupby(outputs, lambda each: each['id'])):
            parts = list(group)
            joined.append(
                {**parts[0], 'sequence': number, 'text': ''.join(p['text'] for p in parts)}
            )
        messages = [
            *(('output', each) for each in joined),
            ('results', results),
            ('status', status),
        ]
        return [{'topic': topic, 'message': message} for topic, message in messages]
