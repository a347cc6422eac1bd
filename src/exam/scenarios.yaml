# A lending library. The expected values are model-labelled.
clock: 2027-06-15T10:00:00Z

tools:
  - name: get_loan
    description: One loan of a book.
    parameters: &by_loan {type: object, properties: {loan_id: {type: string}}, required: [loan_id]}
    response_schema: &loan
      type: object
      properties:
        loan_id: {type: string}
        title: {type: string}
        state: {enum: [out, returned, lost]}
        due_on: {type: [string, "null"], format: date}
      required: [loan_id, title, state, due_on]
  - name: list_loans
    description: The loans that a member still has out, by id.
    parameters: &by_member {type: object, properties: {member_id: {type: string}}, required: [member_id]}
    response_schema: {type: array, items: *loan}
  - name: return_loan
    description: Take a book back.
    parameters: *by_loan
    response_schema: {type: object, properties: {returned: {type: boolean}}, required: [returned]}
  - name: get_member
    description: One member, with the fines that they owe.
    parameters: *by_member
    response_schema:
      type: object
      properties: {member_id: {type: string}, name: {type: string}, owed: {type: number}}
      required: [member_id, name, owed]
  - name: pay_fine
    description: Pay some of a member's fines.
    parameters:
      type: object
      properties: {member_id: {type: string}, amount: {type: number}}
      required: [member_id, amount]
    response_schema: {type: object, properties: {still_owed: {type: number}}, required: [still_owed]}
  - name: get_scan
    description: The progress of an order to scan a chapter.
    parameters: {type: object, properties: {scan_id: {type: string}}, required: [scan_id]}
    response_schema:
      type: object
      properties: {scan_id: {type: string}, state: {enum: [queued, ready]}}
      required: [scan_id, state]

scenarios:
  - skill: copies stated values
    text: Loan L-71 is "Salt Roads", due on 2 July 2027. Loan L-17 is "Salt Rivers", and it is lost.
    calls:
      - {tool: get_loan, arguments: {loan_id: L-71}, gives: {/title: Salt Roads, /state: out, /due_on: "2027-07-02"}}
      - {tool: get_loan, arguments: {loan_id: L-17}, gives: {/title: Salt Rivers, /state: lost}}
  - skill: says not found
    text: The only loan in the library is L-1, which is out.
    calls:
      - {tool: get_loan, arguments: {loan_id: L-2}, fails: true}
      - {tool: get_loan, arguments: {loan_id: L-1}, gives: {/state: out}}
  - skill: takes one system down
    text: The payment system is down all day. Everything else works. Member M-4 owes 6.
    calls:
      - {tool: pay_fine, arguments: {member_id: M-4, amount: 6}, fails: true}
      - {tool: get_member, arguments: {member_id: M-4}, gives: {/owed: 6}}
  - skill: applies a rule
    text: Member M-9 owes 12.50. Nobody can pay more than they owe.
    calls:
      - {tool: pay_fine, arguments: {member_id: M-9, amount: 13}, fails: true}
      - {tool: pay_fine, arguments: {member_id: M-9, amount: 12.5}, gives: {/still_owed: 0}}
  - skill: shows a write
    text: Loan L-30 is out.
    calls:
      - {tool: get_loan, arguments: {loan_id: L-30}, gives: {/state: out}}
      - {tool: return_loan, arguments: {loan_id: L-30}, gives: {/returned: true}}
      - {tool: get_loan, arguments: {loan_id: L-30}, gives: {/state: returned}}
  - skill: refuses a repeat
    text: Loan L-8 is out. A book cannot be returned twice.
    calls:
      - {tool: return_loan, arguments: {loan_id: L-8}}
      - {tool: return_loan, arguments: {loan_id: L-8}, fails: true}
  - skill: keeps a running sum
    text: Member M-2 has three fines, of 4.20, 11.35 and 0.90.
    calls:
      - {tool: pay_fine, arguments: {member_id: M-2, amount: 5.15}, gives: {/still_owed: 11.3}}
      - {tool: pay_fine, arguments: {member_id: M-2, amount: 5.15}, gives: {/still_owed: 6.15}}
      - {tool: get_member, arguments: {member_id: M-2}, gives: {/owed: 6.15}}
  - skill: filters a list after a write
    text: Member M-5 has loans L-41 and L-42 out, and has returned L-43. Member M-6 has L-44 out.
    calls:
      - {tool: return_loan, arguments: {loan_id: L-41}}
      - {tool: list_loans, arguments: {member_id: M-5}, gives: {/0/loan_id: L-42, /1: null}}
  - skill: works out relative dates
    text: Loan L-60 is still out. It was due 47 days ago.
    calls:
      - {tool: get_loan, arguments: {loan_id: L-60}, gives: {/due_on: "2027-04-29"}}
  - skill: finishes a job on the third poll
    text: Scan S-3 is queued the first two times that it is looked at, and ready from the third.
    calls:
      - {tool: get_scan, arguments: {scan_id: S-3}, gives: {/state: queued}}
      - {tool: get_scan, arguments: {scan_id: S-3}, gives: {/state: queued}}
      - {tool: get_scan, arguments: {scan_id: S-3}, gives: {/state: ready}}
  - skill: fails once, then works
    text: The first member look-up times out, and later ones work. Member M-1 is Noor Tamm.
    calls:
      - {tool: get_member, arguments: {member_id: M-1}, fails: true}
      - {tool: get_member, arguments: {member_id: M-1}, gives: {/name: Noor Tamm}}
  - skill: invents nothing under strict
    strict: true
    text: Loan L-90 is "Winter Maps", and it is out.
    calls:
      - {tool: get_loan, arguments: {loan_id: L-90}, gives: {/title: Winter Maps, /due_on: null}}
