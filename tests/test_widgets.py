"""The widgets, in a real kernel: live for a reader, and still for a program."""

import pytest
from jupyter_client.manager import start_new_kernel

TEXT_BOX = "widgets.text_box(lambda text: print(len(text)), 'Post', ['<b>a</b>', 'two'])"
SLIDER = "widgets.slider(print, 'Day', {'one': 1, 'ten': 10, 'many': 99}, 10)"
VIEW = "application/vnd.jupyter.widget-view+json"


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    run(client, "from symptomlab import widgets", reader=False)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def run(client, code, reader):
    messages = []
    client.execute_interactive(code, allow_stdin=reader, output_hook=messages.append, timeout=120)
    return messages


def printed(messages):
    return "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream").split()


def shown(messages):
    return [m["content"]["data"] for m in messages if m["msg_type"] == "display_data"]


@pytest.mark.parametrize(("code", "expected"), [(TEXT_BOX, ["8", "3"]), (SLIDER, ["10"])])
def test_a_program_gets_a_stand_in_and_no_widget(kernel, code, expected):
    messages = run(kernel, code, reader=False)
    assert printed(messages) == expected
    assert not any(message["msg_type"].startswith("comm") for message in messages)
    assert "<b>" not in "".join(data["text/html"] for data in shown(messages))


@pytest.mark.parametrize(
    ("code", "state", "expected"),
    [(TEXT_BOX, {"value": "typed"}, "5"), (SLIDER, {"index": 2}, "99")],
)
def test_a_reader_gets_a_control_that_answers(kernel, code, state, expected):
    control = shown(run(kernel, code, reader=True))[0][VIEW]["model_id"]
    change = {"comm_id": control, "data": {"method": "update", "state": state, "buffer_paths": []}}
    kernel.shell_channel.send(kernel.session.msg("comm_msg", change))
    while not (answer := printed([kernel.get_iopub_msg(timeout=120)])):
        pass
    assert answer == [expected]
