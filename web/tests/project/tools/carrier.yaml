- name: track_parcel
  description: Say where a parcel is.
  effect: read
  hidden_outputs: [scan_id]
  parameters:
    type: object
    properties:
      parcel_id: { type: string }
      max_scans: { type: integer, description: How many of the latest scans to list. }
    required: [parcel_id]
  response_schema:
    type: object
    properties:
      parcel_id: { type: string }
      state: { enum: [in_transit, delivered, lost] }
      scan_id: { type: integer }
      depots: { type: array, items: { type: string } }
    required: [parcel_id, state, scan_id]

- name: book_pickup
  description: Have the carrier collect a return.
  effect: write
  parameters:
    type: object
    properties:
      order_id: { type: string }
    required: [order_id]
