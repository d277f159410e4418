<?xml version="1.0" encoding="UTF-8"?>
<!-- One order, from the goal to the result. leaves.yaml serves it as the action `pick_order`. -->
<root BTCPP_format="4" main_tree_to_execute="Order">
  <BehaviorTree ID="Order">
    <Sequence>
      <Script code="left := goal.items; picked := []; missed := []"/>
      <!-- One round for each item. Which one is next depends on where the robot is by then. -->
      <ForEach items="{goal.items}" index="{i}">
        <Sequence>
          <TransformPose name="locate" in="0;base_link;0;0;0;0;0;0;1" frame="map" out="{here}"/>
          <Script code="left = sort_by(left, it, distance(it, here));
                        item := left[0]; left = slice(left, 1, len(left))"/>
          <Log message="next is {item.sku}, at ({item.x:.1}, {item.y:.1})"/>
          <ReactiveSequence name="fetch">
            <SubTree ID="Ready"/>
            <Sequence>
              <Drive place="{item.sku}" x="{item.x}" y="{item.y}"/>
              <Fallback>
                <RetryWithBackoff num_attempts="2" delay_msec="300"
                                  _onSuccess="picked = append(picked, item.sku)">
                  <Pick sku="{item.sku}"/>
                </RetryWithBackoff>
                <Log level="warn" message="skipped {item.sku}"
                     _post="missed = append(missed, item.sku)"/>
              </Fallback>
            </Sequence>
          </ReactiveSequence>
        </Sequence>
      </ForEach>
      <ReactiveSequence name="deliver">
        <SubTree ID="Ready"/>
        <Drive place="packer" x="0" y="1"/>
      </ReactiveSequence>
      <Log message="delivered {picked}; waiting for the button"/>
      <RosWaitMessage name="button" topic_name="confirm" type="std_msgs/msg/Empty"/>
    </Sequence>
  </BehaviorTree>

  <!-- RUNNING while the robot must not work, which halts whatever follows it in a ReactiveSequence. -->
  <BehaviorTree ID="Ready">
    <ReactiveSequence>
      <WaitUntil><MayMove answer="{@may_move}"/></WaitUntil>
      <Sequence>
        <WaitUntil><ReadBattery charge="{@charge}"/></WaitUntil>
        <Dock _successIf="@charge > 0.25"/>
      </Sequence>
    </ReactiveSequence>
  </BehaviorTree>
</root>
