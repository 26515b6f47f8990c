<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <id>9</id>
      <name>outlines</name>
      <size>5</size>
      <mode>annotation</mode>
      <overlap>0</overlap>
      <bugtracker></bugtracker>
      <created>2027-01-02 17:33:23.399183+00:00</created>
      <updated>2027-01-02 17:33:29.057480+00:00</updated>
      <subset>default</subset>
      <start_frame>0</start_frame>
      <stop_frame>4</stop_frame>
      <frame_filter></frame_filter>
      <segments>
        <segment>
          <id>9</id>
          <start>0</start>
          <stop>4</stop>
          <url>http://127.0.0.1:18080/api/tasks/9/dataset/export/api/jobs/9</url>
        </segment>
      </segments>
      <owner>
        <username>admin</username>
        <email>a@example.com</email>
      </owner>
      <assignee></assignee>
      <labels>
        <label>
          <name>thing</name>
          <color>#548542</color>
          <type>any</type>
          <attributes>
            <attribute>
              <name>colour</name>
              <mutable>False</mutable>
              <input_type>text</input_type>
              <default_value></default_value>
              <values></values>
            </attribute>
          </attributes>
        </label>
        <label>
          <name>boxed</name>
          <color>#941185</color>
          <type>rectangle</type>
          <attributes>
          </attributes>
        </label>
      </labels>
    </task>
    <dumped>2027-01-02 17:33:34.749723+00:00</dumped>
  </meta>
  <image id="0" name="day 1/a split.png" width="240" height="160">
    <polygon label="thing" source="manual" occluded="0" points="40.00,60.00;104.00,35.00;104.00,126.00;40.00,100.00" z_order="0" group_id="1">
      <attribute name="colour"></attribute>
    </polygon>
    <polygon label="thing" source="manual" occluded="0" points="122.00,35.00;201.00,80.00;122.00,126.00" z_order="0" group_id="1">
      <attribute name="colour"></attribute>
    </polygon>
    <polygon label="thing" source="manual" occluded="0" points="2.00,1.00;12.00,1.00;12.00,9.00;2.00,9.00" z_order="0">
      <attribute name="colour"></attribute>
    </polygon>
  </image>
  <image id="1" name="day 1/кольцо.png" width="240" height="160">
    <mask label="thing" source="manual" occluded="0" rle="48, 15, 91, 25, 82, 32, 76, 39, 70, 43, 66, 47, 62, 51, 57, 57, 53, 59, 50, 63, 47, 65, 45, 68, 42, 70, 39, 72, 38, 75, 35, 77, 33, 79, 31, 81, 29, 83, 27, 85, 26, 85, 25, 87, 23, 89, 21, 91, 19, 93, 18, 93, 17, 95, 15, 97, 14, 97, 14, 43, 11, 43, 13, 41, 17, 41, 12, 38, 23, 38, 11, 37, 27, 37, 10, 36, 29, 36, 9, 35, 33, 35, 8, 34, 35, 34, 7, 34, 37, 34, 6, 34, 37, 34, 6, 32, 41, 32, 5, 32, 43, 32, 4, 32, 43, 32, 4, 31, 45, 31, 4, 30, 47, 30, 3, 31, 47, 31, 2, 30, 49, 30, 2, 30, 49, 30, 2, 30, 49, 30, 2, 29, 51, 29, 1, 30, 51, 60, 51, 59, 53, 58, 53, 58, 53, 58, 53, 58, 53, 58, 53, 58, 53, 58, 53, 58, 53, 58, 53, 58, 53, 59, 51, 60, 51, 30, 1, 29, 51, 29, 2, 30, 49, 30, 2, 30, 49, 30, 2, 30, 49, 30, 2, 31, 47, 31, 3, 30, 47, 30, 4, 31, 45, 31, 4, 32, 43, 32, 4, 32, 43, 32, 5, 32, 41, 32, 6, 33, 39, 33, 6, 34, 37, 34, 7, 34, 35, 34, 8, 35, 33, 35, 9, 36, 29, 36, 10, 37, 27, 37, 11, 38, 23, 38, 12, 41, 17, 41, 12, 44, 11, 44, 13, 97, 14, 97, 15, 95, 17, 93, 18, 93, 19, 91, 21, 89, 22, 89, 23, 87, 26, 83, 28, 83, 29, 81, 31, 79, 33, 77, 35, 75, 37, 72, 41, 70, 42, 68, 44, 65, 47, 63, 50, 59, 53, 57, 57, 51, 62, 47, 66, 43, 70, 39, 75, 32, 83, 25, 91, 15, 48" left="65" top="25" width="111" height="111" z_order="0">
      <attribute name="colour"></attribute>
    </mask>
  </image>
  <image id="2" name="day 2/a split.png" width="240" height="160">
    <ellipse label="thing" source="manual" occluded="0" cx="120.50" cy="80.50" rx="70.00" ry="22.00" rotation="30.00" z_order="0">
      <attribute name="colour"></attribute>
    </ellipse>
    <box label="thing" source="manual" occluded="0" xtl="5.00" ytl="5.00" xbr="30.00" ybr="30.00" z_order="0">
      <attribute name="colour"></attribute>
    </box>
    <polyline label="thing" source="manual" occluded="0" points="5.00,5.00;30.00,30.00" z_order="0">
      <attribute name="colour"></attribute>
    </polyline>
  </image>
  <image id="3" name="empty.png" width="240" height="160">
  </image>
  <image id="4" name="sideways.jpg" width="240" height="160">
    <polygon label="thing" source="manual" occluded="0" points="122.00,35.00;201.00,80.00;122.00,126.00" z_order="0">
      <attribute name="colour"></attribute>
    </polygon>
  </image>
</annotations>
