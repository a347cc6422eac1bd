# yaml-language-server: $schema=../../../schemas/mock-set.json
description: One project exists.
tools:
  get_project:
    cases:
      - when: {project_id: P-100}
        respond: {json: {project_id: P-100, stage: measuring}}
    otherwise: not_found
