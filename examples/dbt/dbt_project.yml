name: lender
profile: lender

flags:
  send_anonymous_usage_stats: false
