<?xml version="1.0" encoding="utf-8"?>
{% set home = site_url ~ "/announcements/" ~ challenge.slug %}
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ feed_id }}</id>
  <title>{{ challenge.title }}: announcements</title>
  <updated>{{ updated_at.isoformat() }}</updated>
  <link rel="self" type="application/atom+xml" href="{{ site_url }}/challenges/{{ challenge.slug }}/announcements.atom"/>
  <link rel="alternate" type="text/html" href="{{ home }}"/>
  <author><name>The organizers of {{ challenge.title }}</name></author>
  {% for announcement in announcements %}
  <entry>
    <id>{{ announcement.urn }}</id>
    <title>{{ announcement.headline }}</title>
    <published>{{ announcement.posted_at.isoformat() }}</published>
    <updated>{{ announcement.updated_at.isoformat() }}</updated>
    <link rel="alternate" type="text/html" href="{{ site_url }}{{ announcement.path }}"/>
    <content type="text">{{ announcement.text }}</content>
  </entry>
  {% endfor %}
</feed>
