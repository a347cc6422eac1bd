# yaml-language-server: $schema=../../schemas/config.json
clock: 2027-03-10T09:00:00Z
