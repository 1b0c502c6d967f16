"""No secret reaches the database, a report or the progress lines."""
import json
import subprocess

from rig import DEAD, FaultCase, Rig

SECRETS = {"api-token": "tok-5f3a91", "DB_PASSWORD": "two w0rds-here", "accessKey": "ak-77c1e0",
           "proxy": "http://me:pw-0b1d22@127.0.0.1:3128",
           "pem": "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIA"}
TELLTALES = ("5f3a91", "w0rds-here", "77c1e0", "0b1d22", "MC4CAQAw")
PLAIN = {"region": "north", "token-file": "/etc/token", "site": "http://127.0.0.1/a@b"}

# It keeps its last request. Told to, it fails, and quotes its options as careless programs do.
PROVIDER = """#!/bin/sh
cat >"$HOME/request"
said=$(jq -r '[.options[]] | join(" ")' "$HOME/request")
case $FAIL in
call) echo "rejected: $said" >&2; exit 1 ;;
node) jq --arg said "rejected: $said" '{nodes: [.ids[] | {id: ., error: $said}]}' "$HOME/request" ;;
*) jq '{nodes: [(.ids // ["n4"])[] | {id: ., address: .}], lease: "l", leases: ["l"], vnics: []}' \
       "$HOME/request" ;;
esac
"""


def given(options):
    return [f"--provider-option={key}={value}" for key, value in options.items()]


class Secrets(FaultCase):
    def assert_told_nobody(self, rig, telltales=TELLTALES):
        kept = b"".join(path.read_bytes() for path in rig.folder.glob("railcheck.db*"))
        for telltale in telltales:
            self.assertNotIn(telltale.encode(), kept + (rig.output + rig.errors).encode())

    def run_with_provider(self, rig, *options, **how):
        provider = rig.folder / "provider"
        provider.write_text(PROVIDER)
        provider.chmod(0o700)
        return rig.run("--provider", provider, *given({**PLAIN, **SECRETS}), *options, **how)

    def assert_provider_got_all(self, rig):
        request = rig.folder / "request"
        self.assertEqual(json.loads(request.read_text())["options"], {**PLAIN, **SECRETS})
        request.unlink()

    def test_a_secret_option_is_passed_on_and_has_to_be_given_again(self):
        with Rig(dead=[DEAD]) as rig:
            self.assertEqual(self.run_with_provider(rig, "--keep", "--launch", "1"), 1, rig.errors)
            self.assert_provider_got_all(rig)
            self.assert_told_nobody(rig)
            self.assertIn(b"/etc/token", rig.db.read_bytes())
            cleanup = ("cleanup", "1", "--agent", rig.folder / "agent")
            for words, refused, done in ((("rerun", *cleanup[1:]), 2, 1), (cleanup, 3, 0)):
                self.assertEqual(rig.railcheck(*words), refused, rig.errors)
                self.assertIn("--provider-option api-token=VALUE again", rig.errors)
                self.assertEqual(rig.railcheck(*words, *given(SECRETS)), done, rig.errors)
                self.assert_provider_got_all(rig)
                self.assert_told_nobody(rig)

    def test_a_provider_that_quotes_its_secrets_is_not_repeated(self):
        for failure in ("call", "node"):
            with self.subTest(failure), Rig() as rig:
                self.assertEqual(self.run_with_provider(rig, env={"FAIL": failure}), 3)
                self.assertIn("rejected: north", rig.output)
                self.assert_told_nobody(rig)

    def test_of_a_key_only_the_path_is_kept_and_nothing_of_the_environment(self):
        with Rig(nodes=2) as rig:
            key = rig.folder / "id_test"
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
            self.assertEqual(rig.run("-i", key, env={"CLOUD_TOKEN": "env-4410aa"}), 0, rig.errors)
            self.assertIn(bytes(key), rig.db.read_bytes())
            self.assert_told_nobody(rig, [*key.read_text().splitlines(), "env-4410aa"])
