"""Grants the ACLs that docs/security.md lists, on a test's own topics."""

import re
import uuid
from pathlib import Path

from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from sentally.settings import Settings

MANUAL = Path(__file__).parents[2] / "docs" / "security.md"
ROW = re.compile(r"^\| (`.*) \| (topic|group|transactional id) \| (.*) \| (.*) \|$", re.MULTILINE)
EXACTLY_ONCE = "`run` with `exactly-once`, besides"


def documented(*who):
    """Returns (resource, default name, operation) for these entries of the column Who."""
    rows = [row for row in ROW.findall(MANUAL.read_text()) if any(it in [row[0], *row[0].split(", ")] for it in who)]
    assert rows, f"{MANUAL} has no ACLs for {who}"
    return {
        (resource, name, operation)
        for _, resource, names, operations in rows
        for name in re.findall("`(.*?)`", names)
        for operation in operations.split(", ")
    }


def new_user(deployment, acls):
    """Returns the name of a user who has these ACLs and no others."""
    user, granted = f"user-{uuid.uuid4().hex[:8]}", []
    for resource, name, operation in acls:
        pattern = ResourcePattern(
            ResourceType[resource.upper().replace(" ", "_")],
            renamed(deployment, name.removesuffix("*")),
            ACLResourcePatternType.PREFIXED if name.endswith("*") else ACLResourcePatternType.LITERAL,
        )
        granted.append(ACL(f"User:{user}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern))
    assert not deployment.admin.create_acls(granted)["failed"]
    return user


def renamed(deployment, name):
    """Returns what a default name is called in this deployment."""
    defaults, ours = Settings(), deployment.settings
    names = {default: getattr(ours.topics, role) for role, default in defaults.topics}
    names[defaults.kafka.group] = ours.kafka.group  # last, since the label log's name begins with it
    return re.sub(f"^({'|'.join(names)})", lambda found: names[found[0]], name)
