# Runs a table in four shards, then merges their results and traces. Copy it to .github/workflows/.
name: evaluate
on: pull_request

env:
  # An image built from Mockwright's Dockerfile.
  IMAGE: ghcr.io/${{ github.repository_owner }}/mockwright:latest

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - name: Run one shard
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          SHARD: ${{ matrix.shard }}
        # A shard holds no row to any threshold. The merge does that, over all of them.
        run: |
          docker run --rm --user "$(id -u)" -v "$PWD:/project" -e OPENAI_API_KEY "$IMAGE" \
            run tables/refunds.yaml --shard "$SHARD/4" -o "shard-$SHARD.jsonl" \
            --min-pass-rate 0 --max-not-graded 100%
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.jsonl

  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Merge, and hold the whole to the thresholds
        run: |
          docker run --rm --user "$(id -u)" -v "$PWD:/project" "$IMAGE" \
            merge shard-*.jsonl -o summary.md -o junit.xml --min-pass-rate 90% --max-not-graded 2%
      - if: always()
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
