from profman.simulator import SimulatedModel
from tests import manual
from tests.support import PROJECT


def test_documented_playbook_is_idempotent(stack, pm, serve, tmp_path, monkeypatch):
    for name in ("ANSIBLE_HOME", "ANSIBLE_REMOTE_TEMP"):  # Ansible finds ~ without asking HOME
        monkeypatch.setenv(name, str(tmp_path / "ansible"))
    server = serve(SimulatedModel("qwen3:8b"), SimulatedModel("llama3.1:8b"))
    blocks = manual.read_code_blocks(PROJECT / "docs/fleets.md", server.url)
    manual.write_files(blocks)
    (command,) = (body for _, body in blocks if body.startswith("ansible-playbook"))
    assert "changed=1" in manual.run_shell_script(command, stack / "ansible/bin")
    assert "changed=0" in manual.run_shell_script(command, stack / "ansible/bin")
    assert [row.name for row in pm.profiles().profiles] == ["analyst", "critic", "desk"]
