//go:build linux

package realnodes

import (
	"context"
	"fmt"
	"net/netip"
)

// The addresses are from the range that is reserved for tests of network devices, and exist only in the
// sandbox. Neither the sandbox, a node nor a pod has a default route, so no other address can be reached.
var (
	clusterRange = netip.MustParsePrefix("198.18.0.0/15")
	// nodeSubnet is the bridge's, and also serves as the range of Services.
	nodeSubnet       = netip.MustParsePrefix("198.18.0.0/24")
	bridgeAddress    = nodeSubnet.Addr().Next()
	apiServerAddress = netip.AddrPortFrom(bridgeAddress, 443)
)

func (n *node) address() string { return fmt.Sprintf("198.18.0.%d", 10+n.number) }

func (n *node) podSubnet() string { return fmt.Sprintf("198.19.%d.0/24", n.number) }

// createBridge makes the sandbox the router between the nodes. The control plane and the tests run there.
func createBridge(ctx context.Context, p programs) error {
	return runAll(ctx, p.run,
		"ip link set lo up",
		"ip link add name bridge0 type bridge",
		// Otherwise the bridge would change its hardware address as nodes join.
		"ip link set bridge0 address 02:00:00:00:00:01",
		fmt.Sprintf("ip address add %s/%d dev bridge0", bridgeAddress, nodeSubnet.Bits()),
		"ip link set bridge0 up",
		"sysctl -w net.ipv4.ip_forward=1",
	)
}

// connect joins the node to the bridge. Busybox cannot name the far end of a veth pair, and
// the kernel calls it veth0. So only one node can be connected at a time.
func (n *node) connect(ctx context.Context) error {
	link := "to-" + n.name
	err := runAll(ctx, n.programs.run,
		fmt.Sprintf("ip link add name %s type veth", link),
		fmt.Sprintf("ip link set veth0 netns %d", n.pid),
		fmt.Sprintf("ip link set %s master bridge0", link),
		fmt.Sprintf("ip link set %s up", link),
		fmt.Sprintf("ip route add %s via %s", n.podSubnet(), n.address()),
	)
	if err != nil {
		return err
	}
	return runAll(ctx, n.run,
		"ip link set lo up",
		fmt.Sprintf("ip address add %s/%d dev veth0", n.address(), nodeSubnet.Bits()),
		"ip link set veth0 up",
		fmt.Sprintf("ip route add %s via %s", clusterRange, bridgeAddress),
		"sysctl -w net.ipv4.ip_forward=1",
	)
}
