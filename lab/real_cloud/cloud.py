"""Running services, as a scenario uses them."""

from lab.real_cloud import accounts
from lab.real_cloud import inventory
from lab.real_cloud import site as sites
from lab.real_cloud import troubles
from lab.real_cloud import volume_groups
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json


class Cloud:
    """It holds no process, so it also suits services that others started."""

    def __init__(self, site: sites.Site) -> None:
        self.site = site
        self.identity = accounts.Accounts(site.keystone_url)
        self.troubles = troubles.Troubles(site)
        self.admin = self.identity.admin
        self.service_user = self.identity.service_user
        self.new_member = self.identity.new_member

    def inventory(self) -> inventory.Inventory:
        """Read every project's resources, and change nothing."""
        return inventory.take(self.admin, self.site)

    def put_in_group(self, owner: Account, volume: Json) -> str:
        """Make a volume group for it, and return the group's ID."""
        return volume_groups.put_in_group(self.admin, owner, volume)
