# Source this from bash or zsh. It keeps a sourced ROS 2. Without one it makes (once) and enters
# a sandbox, whose DDS traffic stays on loopback.
#   BT_ROS_DISTRO  the sandbox's distribution: jazzy (the default) or kilted
#   BT_CACHE       where it lives (default: ~/.cache/bt_executor)

_bt_enter_ros() {
  local prefix
  if [ -n "${ROS_DISTRO:-}" ] && [ -n "${AMENT_PREFIX_PATH:-}" ]; then
    if [ "${BT_ROS_DISTRO:-$ROS_DISTRO}" != "$ROS_DISTRO" ]; then
      echo "bt_executor: keeping the sourced $ROS_DISTRO; use a new shell for $BT_ROS_DISTRO" >&2
    fi
    return 0
  fi
  if ! command -v python3 >/dev/null; then
    echo "bt_executor: python3 is needed and is not on PATH" >&2
    return 1
  fi
  prefix=$(python3 "$1/sandbox/make.py" "${BT_ROS_DISTRO:-jazzy}") && . "$prefix/env.sh"
}
_bt_enter_ros "$(dirname "${BASH_SOURCE[0]:-$0}")"
