/* Ansible's inventories: INI, YAML and `ansible-inventory --list`. Also plain YAML lists. */
#pragma once

#include "inventory/collector.h"

bool is_ini(const char *text);
int read_ini(struct collector *c, char *text, struct error *err);
bool is_yaml(const char *text);
int read_yaml(struct collector *c, char *text, struct error *err);
