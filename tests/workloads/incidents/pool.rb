# A pool with no work.
queue = Queue.new
8.times { Thread.new { loop { queue.pop.call } } }
puts "ready"
$stdout.flush
sleep
