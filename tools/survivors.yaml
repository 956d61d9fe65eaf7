# The mutants that no test can kill, and why. `tools/run mutate` reads this,
# and prints new survivors in the same form.
shapes:
  - function: _balancer
    was: seen.where(Api.BALANCER_PARTS, "id", "")
    becomes: seen.where(Api.BALANCER_PARTS, "XXidXX", "")
    why: &only_raises >-
      The call is made only to raise the failure of that read. Its answer is
      not used.
  - function: _balancer
    was: seen.where(Api.BALANCER_PARTS, "id", "")
    becomes: seen.where(Api.BALANCER_PARTS, None, "")
    why: *only_raises
  - function: _balancer
    was: seen.where(Api.BALANCER_PARTS, "id", "")
    becomes: seen.where(Api.BALANCER_PARTS, "id", "XXXX")
    why: *only_raises
  - function: _balancer
    was: seen.where(Api.BALANCER_PARTS, "id", "")
    becomes: seen.where(Api.BALANCER_PARTS, "id", None)
    why: *only_raises
  - function: _is_makers_member
    was: 'if any(_changed_parts(balancer, owner)):'
    becomes: 'if any(_changed_parts(balancer, None)):'
    why: >-
      The owner is needed only to judge members, and a member's load balancer
      comes with just its listeners and pools.
  - function: _used_by_ports
    was: octavias = False
    becomes: octavias = None
    why: It is only tested for truth.
gate:
  - function: Gate._annotate
    was: self._require_flag(Flag.LIFT_HOOK, key.partition("/")[2])
    becomes: self._require_flag(Flag.LIFT_HOOK, key.rpartition("/")[2])
    why: The key of an annotation has at most one slash.
  - function: Gate._leftover_owner
    was: stack, uuid = min(names - uuids, default=""), min(uuids, default="")
    becomes: stack, uuid = min(names - uuids, default=""), min(uuids, default="XXXX")
    why: &no_cluster No cluster has that name, as none has the empty one.
  - function: Gate._leftover_owner
    was: stack, uuid = min(names - uuids, default=""), min(uuids, default="")
    becomes: stack, uuid = min(names - uuids, default=""), min(uuids, default=None)
    why: *no_cluster
  - function: Gate._leftover_owner
    was: stack, uuid = min(names - uuids, default=""), min(uuids, default="")
    becomes: stack, uuid = min(names - uuids, default=None), min(uuids, default="")
    why: The shapes only ask whether there is a stack_id, and None is none too.
