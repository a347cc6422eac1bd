description: The carrier has lost P-17.
tags: [errors]
tools:
  track_parcel:
    cases:
      # Seen in the March outage.
      - label: lost parcel
        when: { parcel_id: P-17 }
        respond: { json: { parcel_id: P-17, state: lost, scan_id: 9007199254740993 } }
      - label: old parcels
        when: { parcel_id: { starts_with: OLD- } }
        respond: not_found
