# Brings an app's users in line with a staff list. Try it: prefect-digest run flows/user-sync.yaml
# Each of the two writes waits for approval. If the last check fails, both are undone.
name: user-sync
kind: pipeline
timezone: Europe/London
schedule: {cron: "17 6 * * 1-5"}
plugins: samples.py

steps:
  # Makes the list and the database. Delete it, here and in `needs`, once the path and URL are yours.
  - {id: sample, tool: sample_users}

  - id: list
    tool: read_table
    needs: [sample]
    with: {path: sample-data/staff.csv}
    on_failure: ask

  - id: staff
    tool: validate
    needs: [list]
    with:
      columns:
        id: {type: text, required: true, unique: true}
        email: {required: true, unique: true, pattern: '[^@\s]+@[^@\s]+\.\w+'}
        team: {allowed: [sales, support]}
        status: {required: true, allowed: [active, left]}
      max_bad: 20%

  - id: active
    tool: sql
    needs: [staff]
    with: {query: "select id, email, team from staff where status = 'active'"}
    expect: rows > 0

  - id: left
    tool: sql
    needs: [staff]
    with: {query: "select id from staff where status = 'left'"}

  - id: update
    title: Added and updated
    tool: upsert
    needs: [active]
    with: {url: &app "sqlite:///sample-data/app.db", target: users, key: id}

  - id: remove
    title: Removed
    tool: delete_rows
    needs: [left, update]
    with: {url: *app, target: users, key: id, table: left}

  - id: teams
    title: Users in the app now
    tool: query
    needs: [remove]
    with: {url: *app, query: "select team, count(*) as users from users group by team order by team"}
    expect: rows == 2   # No team has been emptied.
