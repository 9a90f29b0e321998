package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// serveDNS answers on loopback as a cluster's DNS does for a headless Service, until it is closed.
func serveDNS(ctx context.Context, service string) (net.PacketConn, error) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		packet := make([]byte, 1500)
		for {
			size, asker, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			reply, err := answer(ctx, service, packet[:size])
			if err == nil {
				_, err = conn.WriteTo(reply, asker)
			}
			if err != nil {
				fmt.Fprintln(os.Stderr, "load: DNS:", err)
			}
		}
	}()
	return conn, nil
}

func answer(ctx context.Context, service string, query []byte) ([]byte, error) {
	var message dnsmessage.Message
	if err := message.Unpack(query); err != nil {
		return nil, err
	}
	message.Response, message.Authoritative = true, true
	for _, question := range message.Questions {
		if question.Type != dnsmessage.TypeA {
			continue
		}
		out, err := exec.CommandContext(ctx, "kubectl", "get", "endpointslices", "-l", "kubernetes.io/service-name="+service,
			"-o", "jsonpath={.items[*].endpoints[?(@.conditions.ready==true)].addresses[0]}").Output()
		if err != nil {
			return nil, fmt.Errorf("kubectl: %w", err)
		}
		for text := range strings.FieldsSeq(string(out)) {
			address, err := netip.ParseAddr(text)
			if err != nil {
				return nil, err
			}
			message.Answers = append(message.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
				Body:   &dnsmessage.AResource{A: address.As4()},
			})
		}
	}
	return message.Pack()
}
