"""The contest: attackers, defenders and users on one network, under the rules of an intrusion."""
