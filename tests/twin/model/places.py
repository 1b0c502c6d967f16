"""Where a twin keeps things. All of it is in file systems that only the twin has mounted."""
SHARED_FOLDER = "/run/twin"  # on the hub and on every node
NODE_FOLDER = "/run/twin-node"
HUB_FOLDER = "/run/twin-hub"
CONTROL_SOCKET = f"{HUB_FOLDER}/control"
SSH_CONFIG = f"{HUB_FOLDER}/ssh_config"
INVENTORY = f"{HUB_FOLDER}/hosts.txt"
DATABASE = f"{HUB_FOLDER}/railcheck.db"
