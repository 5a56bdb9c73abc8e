version: "3.1"
nlu:
- intent: set_alarm
  examples: |
    - wake me up at half past six
    - set an alarm for 7 tomorrow
    - I need to be up by five thirty
    - ring at six on Saturday morning
    - put an alarm on for every weekday at seven
- intent: start_timer
  examples: |
    - set a timer for ten minutes
    - count down from ninety seconds
    - give me a twenty minute countdown
    - time my tea for four minutes
    - beep in thirty seconds
- intent: faq/weather
  examples: |
    - will it rain tomorrow
    - do I need an umbrella today
    - how cold is it outside
    - is it going to snow this week
    - any storms on the way
- intent: play_music
  examples: |
    - play some jazz
    - put on my workout playlist
    - shuffle my favourite songs
    - queue up eighties hits
    - play Motörhead
- intent: greet
  examples: |
    - hello
    - hi there
    - good morning
- intent: out_of_scope
  examples: |
    - tell me a joke
    - who won the match
    - how tall is that tower
